<?xml version = '1.0' encoding = 'UTF-8'?>
<outputFile>
<header>
<runtype>MergeTree</runtype>
<inflation>0.2388245590386129</inflation>
<burnin>0</burnin>
<datafilename>coancestry.chunkcounts.out</datafilename>
<copymodel>1</copymodel>
</header>
<comment>Version: finedeme 0.3.0</comment>
<Iteration>
<Pop>(ind0,ind1,ind2,ind3,ind4,ind5)(ind6,ind7,ind8,ind9,ind10,ind11)(ind12,ind13,ind14,ind15,ind16,ind17)</Pop>
<Posterior>-502847.671799</Posterior>
<K>3</K>
<alpha>1</alpha>
<beta>68023.762</beta>
<delta>0.0907737562</delta>
<F>1.47005292e-05</F>
<AccSAMS>0</AccSAMS>
<AccMS>0</AccMS>
<AccIndiv>0</AccIndiv>
<AccHyper>0</AccHyper>
<Number>0</Number>
</Iteration>
<Tree>(((((ind0:0.000010,ind1:0.000010):0.000010,(ind2:0.000010,ind3:0.000010):0.000010):0.000010,(ind4:0.000010,ind5:0.000010):0.000020)1.000:0.999970,(((ind6:0.000010,ind7:0.000010):0.000010,(ind8:0.000010,ind9:0.000010):0.000010):0.000010,(ind10:0.000010,ind11:0.000010):0.000020)1.000:0.999970)1.000:1.000000,(((ind12:0.000010,ind13:0.000010):0.000010,(ind14:0.000010,ind15:0.000010):0.000010):0.000010,(ind16:0.000010,ind17:0.000010):0.000020)1.000:1.999970)1.000;</Tree>
</outputFile>
