"""The pages of the app. Each module or subpackage here defines `PAGE`, by which the server finds it."""
