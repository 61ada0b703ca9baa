"""The built-in tools. This file imports nothing, as worker processes load single modules from the package."""
