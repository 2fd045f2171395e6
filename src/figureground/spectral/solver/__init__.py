"""The leading eigenpairs of a pencil (A, D).

Internally the solver finds the smallest eigenvalues of (L, D), where L = D - A. These equal
1 - eigenvalue of (A, D), and are called gaps. A matvec is one product of L with a block of vectors.
"""
