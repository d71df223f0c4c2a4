"""Texts as sparse rows of TF-IDF, in any script. core/text/tokenizer.pxi says what a term is."""

from knnx.text.terms import Terms

__all__ = ["Terms"]
