"""Texts as rows of hashed terms: words, pairs of words and character grams."""

from libc.stdint cimport int32_t

from numpy import empty, int32, intp

include "kernels/base/addresses.pxi"
include "text/tokenizer.pxi"
include "text/frequencies.pxi"
include "text/vocabulary.pxi"


def count_rows(list texts, n_copies, bint words, bint grams, min_rows):
    """(hashes, counts) of the terms in `min_rows` rows or more. Each text stands for its copies."""
    cdef Tokenizer tokenizer = Tokenizer(words, grams)
    cdef RowCounter counter = RowCounter()
    cdef Py_ssize_t row, at, copies
    for row, text in enumerate(texts):
        tokenizer.read(text)
        copies = n_copies[row]
        for at in range(tokenizer.n_terms):
            counter.add(tokenizer.terms[at].hash, row, copies)
    return counter.terms_in(min_rows)


def tfidf_rows(
    list texts, Vocabulary vocabulary not None, bint words, bint grams, double unknown_idf
):
    """(cells, columns, row starts) of a CSR matrix."""
    cdef Tokenizer tokenizer = Tokenizer(words, grams)
    cdef Py_ssize_t row, needed, n_cells = 0
    cells, columns, starts = empty(0), empty(0, int32), empty(len(texts) + 1, intp)
    cdef Py_ssize_t* row_starts = indices_of(starts)
    row_starts[0] = 0
    for row, text in enumerate(texts):
        tokenizer.read(text)
        needed = n_cells + tokenizer.n_terms
        if needed > len(cells):
            cells.resize(needed + needed // 4, refcheck=False)
            columns.resize(len(cells), refcheck=False)
        n_cells += vocabulary.write_row(
            tokenizer,
            unknown_idf,
            <int32_t*>address_of(columns, sizeof(int32_t)) + n_cells,
            doubles_of(cells) + n_cells,
        )
        row_starts[row + 1] = n_cells
    cells.resize(n_cells, refcheck=False)
    columns.resize(n_cells, refcheck=False)
    return cells, columns, starts


def known_terms(text, Vocabulary vocabulary not None, bint words, bint grams):
    """(column, the words that it touches) for each term of the text that has a column."""
    cdef Tokenizer tokenizer = Tokenizer(words, grams)
    cdef Py_ssize_t at
    cdef Term term
    tokenizer.read(text)
    written, found = [], []
    for at in range(tokenizer.n_words):
        written.append(tokenizer.folded[tokenizer.words[at].start:tokenizer.words[at].stop])
    for at in range(tokenizer.n_terms):
        term = tokenizer.terms[at]
        column = vocabulary.column_of(term.hash)
        if column != ABSENT:
            found.append((column, written[term.first_word:term.last_word + 1]))
    return found
