name: ltrlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.13
  - jinja2>=3.1
  - joblib>=1.5
  - jupyter>=1.1
  - matplotlib>=3.10
  - nbval>=0.11
  - numba>=0.61
  - numpy>=2.1
  - pandas>=2.2
  - papermill>=2.6
  - pooch>=1.8
  - psutil>=6
  - pyarrow>=17
  - pystemmer>=2.2
  - python-calamine>=0.3
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.14
  - seaborn>=0.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .
