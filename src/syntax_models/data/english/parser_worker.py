"""Runs BLLIP as a program of its own: a line of tokens in, a tree or an empty line out.

BLLIP is C++ that aborts its process on input it dislikes, so it is kept out of the caller's.
This file is run by path and imports nothing from the package, so that it starts at once.
"""

import os
import sys


def serve(model_folder: str) -> None:
    # BLLIP prints to standard output itself, so answers use a private copy of it.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    from bllipparser import RerankingParser

    os.chdir(model_folder)  # BLLIP refuses a path beyond ASCII.
    parser = RerankingParser()
    parser.load_parser_model("./", nbest=1, overparsing=3)
    print("ready", file=answers, flush=True)
    for line in sys.stdin.buffer:
        parses = parser.parse(line.decode().split(), rerank=False)
        print(parses[0].ptb_parse if len(parses) else "", file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
