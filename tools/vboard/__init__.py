"""A virtual big.LITTLE board: Debian 13 under QEMU, with a test module for the hardware."""
