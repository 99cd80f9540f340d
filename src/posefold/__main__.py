from posefold.cli import main

main()
