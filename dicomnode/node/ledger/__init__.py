"""The SQLite record of what was acknowledged and what is still owed. It holds no patient's name or ID."""
