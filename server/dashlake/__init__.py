"""dashlake: one DashQL script becomes a dashboard that needs no server."""
