"""What is done before there is a study to analyse."""
