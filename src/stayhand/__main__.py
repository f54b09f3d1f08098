from stayhand.doors.main import main

main()
