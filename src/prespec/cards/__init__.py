"""The documents that are generated from the registry. Computes no result.

`sections/` and `pages/` say what a card holds, as `blocks`. `markdown` and `html` render blocks,
`site` names every file, and `folder` keeps cards/ equal to them.
"""
