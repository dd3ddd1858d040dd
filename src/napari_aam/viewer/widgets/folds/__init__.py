"""Parts of a step that open and close under a title, one file each."""
