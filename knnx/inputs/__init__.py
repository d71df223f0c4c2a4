"""The checks of what users pass. Each public interface calls them once, at its edge.

checks      settings, such as k and a radius
features    `X`, from any container to an array or a CSR matrix
columns     the columns that `fit` saw
targets     `y`
interop     optional libraries' objects
"""
