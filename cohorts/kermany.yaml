# Children's chest films from Guangzhou (Kermany et al., Cell 2018).
table: labels.csv
images: images
patient: patient
film: file
targets:
  diagnosis:
    column: finding
    classes:
      normal: [normal]
      pneumonia: {bacterial: [bacterial], viral: [viral]}
