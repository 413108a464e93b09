# MIMIC-IV Clinical Database Demo 2.2 (Johnson et al., PhysioNet 2023): death in hospital, from the first day's labs.
table: admissions.csv.gz
patient: subject_id
time: admittime
join:
  - {table: patients.csv.gz, key: subject_id}
measurements:
  - table: labevents.csv.gz
    time: charttime
    name: itemid
    value: valuenum
    names: {table: d_labitems.csv.gz, key: itemid, label: label}
    window_hours: [-24, 24]
age: anchor_age
features:
  numeric: [anchor_age]
  categorical: [gender, admission_type]
targets:
  death:
    column: hospital_expire_flag
    event_time: deathtime
    classes: {survived: [0], died: [1]}
