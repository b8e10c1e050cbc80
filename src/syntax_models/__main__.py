"""`python -m syntax_models` is the `syntax-models` command."""

from syntax_models.cli.main import main

if __name__ == "__main__":
    main()
