"""The input pacer: thins touch moves below the browser, at the rate that the daemon asks."""
