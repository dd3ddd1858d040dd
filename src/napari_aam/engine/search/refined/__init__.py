"""The default search: propose placements, refine them under the elastic prior, and score them."""
