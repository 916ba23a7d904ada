"""What mean pooling keeps of word order, in a toy encoder and in a pretrained one."""
