"""Discovery, clocks, placement, supplies and the undo journal."""
