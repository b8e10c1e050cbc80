description: GeoQuery, tested on longer queries than training has.
base: qcfg/pairs
data:
  name: geoquery-length
