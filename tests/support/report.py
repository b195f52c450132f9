def write_report(measurements):
    raise NotImplementedError
