"""Does the order of training text change how a GPT or a Mamba arranges concepts?"""
