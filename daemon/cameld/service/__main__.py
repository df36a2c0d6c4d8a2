from cameld.service.main import main

main()
