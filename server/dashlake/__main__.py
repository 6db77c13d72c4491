from dashlake.cli.main import main

main()
