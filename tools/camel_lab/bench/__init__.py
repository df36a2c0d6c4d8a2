"""Speed and endurance checks on a real daemon: `camel-lab bench` and `camel-lab soak`."""
