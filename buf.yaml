version: v2
modules:
  - path: .
    includes: [plugins/internal/pb]
lint:
  use: [BASIC]
  except: [PACKAGE_DIRECTORY_MATCH]
breaking:
  use: [FILE]
