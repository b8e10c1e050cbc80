"""The ids that every vocabulary reserves, on the source side and the target side alike."""

PAD = 0
UNK = 1
BOS = 2
EOS = 3
FIRST_WORD = 4
