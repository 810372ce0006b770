"""The recording file of one sitting: its streams, writer, reader and repair."""
