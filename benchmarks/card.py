"""The EVT model card's confusion matrix (christiqn/mpnet-EVT-classifier): rows human, columns model."""

import numpy as np

MATRIX = np.array(
    [
        [93, 3, 7, 7, 9, 4],
        [3, 119, 3, 10, 14, 4],
        [4, 17, 278, 4, 22, 0],
        [4, 6, 4, 201, 17, 4],
        [15, 18, 39, 14, 151, 12],
        [9, 5, 13, 4, 30, 148],
    ]
)
REFERENCE, PREDICTED = np.divmod(np.repeat(np.arange(MATRIX.size), MATRIX.ravel()), len(MATRIX))
