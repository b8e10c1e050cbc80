"""Inside, outside, Viterbi and sampling, on tensors only."""
