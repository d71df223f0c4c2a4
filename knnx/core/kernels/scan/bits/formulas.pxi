# The metrics of binary rows, as formulas on the bits set in the query, in the row and in both.
#
# Numerator and denominator are whole numbers that float64 holds exactly, so a key is their
# correctly rounded quotient. Keys therefore keep the two properties of the true quotients on which
# the search's bound rests. Among counts that two rows can have:
#
#   1. A key never falls when the row gains a bit that the query lacks.
#   2. A key never rises when the row gains a bit that the query has, or trades another for it.

cdef enum BitFormula:
    HAMMING, JACCARD, DICE, ROGERS_TANIMOTO, RUSSELL_RAO, SOKAL_SNEATH, YULE

BIT_FORMULAS = {  # by the metric's term
    "different": HAMMING, "matching": HAMMING, "jaccard": JACCARD, "dice": DICE,
    "rogerstanimoto": ROGERS_TANIMOTO, "russellrao": RUSSELL_RAO, "sokalsneath": SOKAL_SNEATH,
    "yule": YULE,
}


cdef inline double key_from_counts(
    BitFormula formula, double n_columns, double in_query, double in_row, double shared
) noexcept nogil:
    cdef double differing = in_query + in_row - 2 * shared, discordant, concordant
    if formula == HAMMING:
        return differing / n_columns
    if formula == JACCARD:
        return quotient(differing, differing + shared)
    if formula == DICE:
        return quotient(differing, differing + 2 * shared)
    if formula == ROGERS_TANIMOTO:
        return 2 * differing / (n_columns + differing)
    if formula == RUSSELL_RAO:
        return (n_columns - shared) / n_columns
    if formula == SOKAL_SNEATH:
        return quotient(2 * differing, 2 * differing + shared)
    discordant = (in_query - shared) * (in_row - shared)
    concordant = shared * (n_columns - differing - shared)
    return quotient(2 * discordant, concordant + discordant)


cdef inline double quotient(double numerator, double denominator) noexcept nogil:
    """Of whole numbers, where 0 / 0 is 0."""
    return numerator / max(denominator, 1.0)
