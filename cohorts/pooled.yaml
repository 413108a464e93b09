# Kermany et al. (Cell 2018), the COVID-19 Radiography Database (Chowdhury et al., IEEE Access 2020)
# and TBX11K (Liu et al., CVPR 2020). The source gives the class away, so scores here are inflated.
table: labels.csv
images: images
patient: patient
film: file
site: source
targets:
  diagnosis:
    column: finding
    classes:
      normal: [normal]
      tuberculosis: [tuberculosis]
      pneumonia: {bacterial: [bacterial], viral: [viral], covid19: [covid19]}
