"""The board simulator: measured work in, frames and joules out."""
