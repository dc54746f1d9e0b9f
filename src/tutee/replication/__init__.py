"""The papers that come with tutee: their presets, and the report on a reproduction."""
