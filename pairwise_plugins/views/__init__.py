"""What people read: HTML reports and terminal output. No torch here."""
