# RSNA Pneumonia Detection Challenge 2018 (Shih et al., Radiology: AI 2019),
# with films from the NIH Clinical Center (Wang et al., CVPR 2017).
table: class_info.csv
images: dicom
patient: patientId
film: patientId
features:
  # The view is no feature: AP films come from the bedridden, so it would be a shortcut.
  numeric: [dicom.PatientAge]
  categorical: [dicom.PatientSex]
targets:
  diagnosis:
    column: class
    focus: opacity
    classes:
      normal: [Normal]
      abnormal:
        other: [No Lung Opacity / Not Normal]
        opacity: [Lung Opacity]
