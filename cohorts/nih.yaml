# ChestX-ray14 (Wang et al., CVPR 2017), from the NIH Clinical Center. Its labels were mined from reports.
table: Data_Entry.csv
images: images
patient: Patient ID
film: Image Index
view: View Position
age: Patient Age
sex: Patient Gender
targets:
  findings:
    column: Finding Labels
    findings: [Atelectasis, Cardiomegaly, Consolidation, Effusion, Infiltration, Mass, Nodule, Pneumothorax]
