"""`python -m prespec` is the `prespec` command."""

from prespec.cli.main import main

if __name__ == "__main__":
    main(prog_name="prespec")
