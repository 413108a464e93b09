# COVID-19-NY-SBU (Saltz et al., The Cancer Imaging Archive, 2021). The labs' names start with a LOINC code.
# What was recorded during the stay is no feature. Nor is the sex, which is blank almost only for patients who died.
table: clinical.csv
patient: to_patient_id
features:
  numeric: ["*-*_*", days_prior_sx]
  categorical: ["*_v", age.splits]
targets:
  death:
    column: last.status
    classes: {discharged: [discharged], died: [deceased]}
