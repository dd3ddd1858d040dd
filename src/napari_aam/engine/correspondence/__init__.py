"""Free outlines and masks become landmarks that correspond; checks of a set of annotations."""
