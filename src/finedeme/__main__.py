from finedeme.cli import main

main(prog_name="finedeme")
