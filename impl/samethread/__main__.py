from samethread.cli import main

main(prog_name="samethread")
