"""The pipeline's methods as a researcher would write them with stock calls, to time cxrfusion against.

They take their epochs, steps and sizes from params.yaml. Each film is read once and embedded once, folds run one
after another, and the libraries use every core as they do by default.
"""
