from linelens.cli import main

main()
