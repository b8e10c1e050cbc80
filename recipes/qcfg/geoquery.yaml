description: GeoQuery, questions to FunQL; the standard split.
base: qcfg/pairs
data:
  name: geoquery
