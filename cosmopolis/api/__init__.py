"""The public functions, where the parts are put together."""
