description: GeoQuery, with FunQL's brackets and commas.
base: qcfg/pairs
data:
  name: geoquery-as-written
