"""What every package may use: arrays, atomic writes, parallel maps, compiled kernels, errors and limits."""
