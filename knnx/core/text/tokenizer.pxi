# From a text to the 64-bit hashes of its terms. Saved models hold the hashes: never change them.
#
# A word is a run of letters and digits or, in a script without spaces, one character. Grams come
# from each run of characters between spaces, without its punctuation, so that KX-TS208 and KXTS208
# share them all.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport uint8_t, uint64_t

from unicodedata import category, east_asian_width, name, normalize

cdef enum Role:
    NOT_LOOKED_UP
    SPACE
    PUNCTUATION
    IGNORED  # apostrophes and soft hyphens, which do not end a word
    LETTER  # or digit
    MARK  # an accent or a vowel sign, which belongs to the character before it
    UNSPACED  # a letter of an alphabet that is written without spaces
    WIDE  # a syllable, an ideograph or an emoji, which says as much as two or three letters

cdef enum Seed:  # so that a word, a pair and a gram of the same letters differ
    WORD_SEED = 1 << 24
    PAIR_SEED = 2 << 24
    GRAM_SEED = 3 << 24

cdef enum:
    TERMS_PER_CHARACTER = 4  # at most a word, a pair and two grams start at each
    PADDING = 2  # the spaces before and after a text

UNSPACED_ALPHABETS = ("THAI", "LAO", "KHMER", "MYANMAR")
APOSTROPHES = "'\u2019"
cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL  # 2**64 / phi spreads keys over the top bits.
cdef uint8_t roles[0x110000]  # of each code point, filled in as they are met


cdef struct Word:
    uint64_t hash
    Py_ssize_t start, stop  # in the folded text


cdef struct Letter:
    Py_UCS4 character
    Py_ssize_t word  # for a space, the word after it


cdef struct Term:
    uint64_t hash
    Py_ssize_t first_word, last_word


cdef inline uint64_t extended(uint64_t hash, uint64_t part) noexcept nogil:
    cdef uint64_t product = (hash ^ part) * GOLDEN_RATIO
    return product ^ (product >> 32)


cdef Role looked_up(str character) except NOT_LOOKED_UP:
    kind = category(character)
    if character.isspace() or character == "\u200b":  # the zero-width space
        return SPACE
    if kind == "Cf" or character in APOSTROPHES:
        return IGNORED
    if kind[0] == "M":
        return MARK
    if kind == "So" or (kind[0] == "L" and east_asian_width(character) == "W"):
        return WIDE
    if kind[0] == "L" and name(character, "").startswith(UNSPACED_ALPHABETS):
        return UNSPACED
    return LETTER if kind[0] in "LN" else PUNCTUATION


cdef inline Role role_of(Py_UCS4 character) except NOT_LOOKED_UP:
    if roles[<int>character] == NOT_LOOKED_UP:
        roles[<int>character] = looked_up(character)
    return <Role>roles[<int>character]


cdef inline bint is_inside_number(str text, Py_ssize_t at) noexcept:
    """True for the point of 1.5, which is not 15."""
    if text[at] not in ".," or not 0 < at < len(text) - 1:
        return False
    return text[at - 1].isdigit() and text[at + 1].isdigit()


cdef void* resized(void* block, Py_ssize_t size) except NULL:
    block = PyMem_Realloc(block, size)
    if block == NULL:
        raise MemoryError("No memory is left for the terms of a text.")
    return block


@cython.final
cdef class Tokenizer:
    """Holds the words and terms of the text that it read last."""
    cdef bint with_words, with_grams
    cdef str folded
    cdef Word* words
    cdef Letter* letters
    cdef Term* terms
    cdef Py_ssize_t n_words, n_letters, n_terms, capacity

    def __cinit__(self, bint with_words, bint with_grams):
        self.with_words, self.with_grams = with_words, with_grams

    def __dealloc__(self):
        PyMem_Free(self.words)
        PyMem_Free(self.letters)
        PyMem_Free(self.terms)

    cdef int read(self, text) except -1:
        PyErr_CheckSignals()
        self.folded = normalize("NFKC", text).casefold()
        self.make_room(len(self.folded) + PADDING)
        self.n_words = self.n_letters = self.n_terms = 0
        self.split(self.folded)
        if self.with_words:
            self.add_words_and_pairs()
        if self.with_grams:
            self.add_grams()
        return 0

    cdef int make_room(self, Py_ssize_t length) except -1:
        if length > self.capacity:
            self.words = <Word*>resized(self.words, length * sizeof(Word))
            self.letters = <Letter*>resized(self.letters, length * sizeof(Letter))
            self.terms = <Term*>resized(self.terms, TERMS_PER_CHARACTER * length * sizeof(Term))
            self.capacity = length
        return 0

    cdef int split(self, str text) except -1:
        """Find the words, and the letters with one space around each run of them."""
        cdef Py_ssize_t at
        cdef Py_UCS4 character
        cdef Role role, word_role = SPACE  # that of the open word's first character
        self.add_space()
        for at, character in enumerate(text):
            role = role_of(character)
            if role == PUNCTUATION and is_inside_number(text, at):
                role = LETTER
            if role == SPACE:
                self.add_space()
            if role == SPACE or role == PUNCTUATION:
                word_role = SPACE
            elif role != IGNORED:
                if word_role == SPACE or not (role == MARK or role == word_role == LETTER):
                    word_role = role
                    self.words[self.n_words] = Word(hash=WORD_SEED, start=at, stop=at)
                    self.n_words += 1
                self.add_letter(character, at)
        self.add_space()
        return 0

    cdef inline void add_letter(self, Py_UCS4 character, Py_ssize_t at) noexcept:
        cdef Word* word = &self.words[self.n_words - 1]
        word.hash = extended(word.hash, character)
        word.stop = at + 1
        self.letters[self.n_letters] = Letter(character=character, word=self.n_words - 1)
        self.n_letters += 1

    cdef inline void add_space(self) noexcept:
        if self.n_letters == 0 or self.letters[self.n_letters - 1].character != " ":
            self.letters[self.n_letters] = Letter(character=" ", word=self.n_words)
            self.n_letters += 1

    cdef inline void add_term(self, uint64_t hash, Py_ssize_t first, Py_ssize_t last) noexcept:
        self.terms[self.n_terms] = Term(hash=hash, first_word=first, last_word=last)
        self.n_terms += 1

    cdef void add_words_and_pairs(self) noexcept:
        cdef Py_ssize_t at
        cdef uint64_t first
        for at in range(self.n_words):
            self.add_term(self.words[at].hash, at, at)
        for at in range(self.n_words - 1):
            first = extended(PAIR_SEED, self.words[at].hash)
            self.add_term(extended(first, self.words[at + 1].hash), at, at + 1)

    cdef void add_grams(self) noexcept:
        """Those of 3 and 4 characters, or of 1 and 2 from a wide one. Spaces come only at ends."""
        cdef Py_ssize_t start, size, shortest
        cdef Letter first, last
        cdef uint64_t hash
        cdef bint is_at_end
        for start in range(self.n_letters - 1):
            first = self.letters[start]
            shortest = 1 if roles[<int>first.character] == WIDE else 3
            hash = GRAM_SEED
            for size in range(1, shortest + 2):
                last = self.letters[start + size - 1]
                hash = extended(hash, last.character)
                is_at_end = size > 1 and last.character == " "
                if size >= shortest:
                    self.add_term(hash, first.word, last.word - is_at_end)
                if is_at_end:
                    break
