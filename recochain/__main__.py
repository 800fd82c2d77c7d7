from recochain.cli.main import main

raise SystemExit(main())
